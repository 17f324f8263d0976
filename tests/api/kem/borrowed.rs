//! Memory that the library does not own. On a device, another batch stands in for its owner.
#![allow(unsafe_code, reason = "it borrows memory")]

use tensorkem::memory::{Axis, Device, ExternalHostMemory, ExternalMemory, Host, Strides};
use tensorkem::ring::{Coefficients, Operand, Product, Reduction, Ring};
use tensorkem::*;

use crate::support::random;
use crate::{assert_says, open, schemes_for};

const FILLER: u8 = 0xa5;

/// An allocation whose bytes a test can lend and read.
struct Owner<'a>(&'a Engine, SharedSecrets<Saber, Device>);

impl<'a> Owner<'a> {
    /// The `contents`, and then filler.
    fn new(engine: &'a Engine, contents: &[u8], bytes: usize) -> Self {
        let mut all = contents.to_vec();
        all.resize(bytes.next_multiple_of(32), FILLER);
        Self(engine, engine.copy(&Batch::from_bytes(Saber, all).unwrap()).unwrap())
    }

    fn lend(&self, offset: usize, bytes: usize) -> ExternalMemory {
        // SAFETY: each test drops its batches before their owner, and lends no bytes twice at a time.
        unsafe { ExternalMemory::new(self.1.device_address().unwrap() + offset as u64, bytes, 0) }
    }

    fn lend_array(&self, offset: usize, element_bytes: usize, axes: &[(usize, isize)]) -> ExternalMemory {
        let strides = Strides { element_bytes, axes: axes.iter().map(|&(len, stride)| Axis { len, stride }).collect() };
        // SAFETY: as above.
        unsafe { ExternalMemory::strided(self.1.device_address().unwrap() + offset as u64, strides, 0) }
    }

    fn read(&self) -> Vec<u8> {
        self.0.copy::<_, _, Host>(&self.1).unwrap().as_bytes().to_vec()
    }
}

/// Every column starts at the least alignment that is accepted, and nothing is written beside the results.
fn check_scheme(engine: &Engine, scheme: AnyScheme) -> Result {
    let (cpu, sizes) = (open(Backend::Cpu), scheme.sizes());
    let offset = |record_bytes: usize| 1 << record_bytes.trailing_zeros().min(4);
    let (public, secret) = cpu.keygen_for(scheme, 1)?;
    let owner = |bytes: usize, contents: &[u8]| {
        Owner::new(engine, &[&vec![FILLER; offset(bytes)], contents].concat(), bytes + 64)
    };
    let owners =
        [owner(sizes.public_key, public.as_bytes()), owner(sizes.ciphertext, &[]), owner(sizes.shared_secret, &[])];
    let lend = |place: usize, bytes: usize| owners[place].lend(offset(bytes), bytes);

    let ciphertexts = Batch::borrow_output(engine, scheme, lend(1, sizes.ciphertext))?;
    let mut sent =
        Encapsulated::from_outputs(ciphertexts, Batch::borrow_output(engine, scheme, lend(2, sizes.shared_secret))?);
    engine.encapsulate_into(&Batch::borrow_input(engine, scheme, lend(0, sizes.public_key))?, &mut sent)?;
    drop(sent);
    let [ciphertext, shared] = [(1, sizes.ciphertext), (2, sizes.shared_secret)].map(|(place, bytes)| {
        let mut all = owners[place].read();
        let result = Vec::from_iter(all.drain(offset(bytes)..offset(bytes) + bytes));
        assert!(all.iter().all(|&byte| byte == FILLER), "{scheme}");
        result
    });
    assert_eq!(
        cpu.decapsulate(&secret, &Batch::from_slice(scheme, &ciphertext)?)?.get(0)?.as_bytes(),
        shared,
        "{scheme}"
    );

    let keys = owner(sizes.secret_key, secret.as_bytes());
    let keys = Batch::borrow_input(engine, scheme, keys.lend(offset(sizes.secret_key), sizes.secret_key))?;
    let received = engine.decapsulate(&keys, &Batch::borrow_input(engine, scheme, lend(1, sizes.ciphertext))?)?;
    assert_eq!(received.get(0)?.as_bytes(), shared, "{scheme}");
    Ok(())
}

on_backends! {
    [emulator, cuda]

    fn inputs_and_outputs_may_be_borrowed(backend) {
        schemes_for(backend).for_each(|scheme| check_scheme(&open(backend), scheme).unwrap());
    }

    fn memory_that_does_not_suit_is_refused_with_the_cause(backend) {
        let engine = open(backend);
        let (owner, on_host) = (Owner::new(&engine, &[], 1600), [0u8; 800]);
        let borrow = |memory| PublicKeys::borrow_input(&engine, MlKem512, memory);
        assert_eq!([borrow(owner.lend(800, 800)), borrow(owner.lend(0, 0))].map(|keys| keys.unwrap().len()), [1, 0]);
        assert_says(borrow(owner.lend(816, 800)), &["800 bytes at 0x", "ends after 784"]);
        assert_says(borrow(owner.lend(0, usize::MAX)), &["ends after 1600"]);
        assert_says(borrow(owner.lend(8, 800)), &["multiple of 16"]);
        assert_says(borrow(owner.lend(0, 801)), &["801 bytes do not fit"]);
        for address in [0, on_host.as_ptr().addr() as u64] {
            // SAFETY: no batch is made of it.
            assert_says(borrow(unsafe { ExternalMemory::new(address, 800, 0) }), &["are not in", "GPU's memory"]);
        }
        assert_says(PublicKeys::borrow_input(&open(Backend::Cpu), MlKem512, owner.lend(0, 800)), &["runs on the CPU"]);
        assert_eq!(open(backend).encapsulate(&borrow(owner.lend(0, 800)).unwrap()).unwrap_err(), Error::ForeignBatch);
    }

    fn a_borrowed_output_never_grows_and_a_failed_call_leaves_no_result_in_it(backend) {
        let engine = open(backend);
        let (owner, mut secret) = (Owner::new(&engine, &[], 2400), SecretKeys::<_>::empty(MlKem512));
        let mut public = Batch::borrow_output(&engine, MlKem512, owner.lend(0, 1600)).unwrap();
        engine.keygen_into(1, &mut public, &mut secret).unwrap();
        assert!(owner.read()[..800] == secret.as_bytes()[768..1568] && owner.read()[800..] == [FILLER; 1600]);
        assert_says(engine.keygen_into(3, &mut public, &mut secret), &["the output has 1600 bytes", "take 2400"]);
        assert!(public.is_empty() && owner.read() == [&[0; 800][..], &[FILLER; 1600]].concat());
        assert_eq!(open(backend).keygen_into(1, &mut public, &mut secret), Err(Error::ForeignBatch));
    }

    fn a_strided_or_misaligned_array_is_gathered(backend) {
        let (engine, bytes) = (open(backend), random("strided", 4096));
        let owner = Owner::new(&engine, &bytes, 4096);
        let layouts = [(1, [140, 70, 2]), (0, [2, 6, 12]), (4094, [-1000, -200, -4]), (100, [0, 300, -2]), (3, [700, 100, 0])];
        for (first, [outer, middle, inner]) in layouts {
            let array = owner.lend_array(first, 2, &[(3, outer), (2, middle), (35, inner)]);
            let gathered = Coefficients::<u16, _>::borrow_input(&engine, array).unwrap().copy_with::<Host>(&engine).unwrap();
            let offsets = (0..3 * 2 * 35).map(|at| first.wrapping_add_signed(at / 70 * outer + at / 35 % 2 * middle + at % 35 * inner));
            assert_eq!(gathered.as_slice(), Vec::from_iter(offsets.map(|at| u16::from_le_bytes([bytes[at], bytes[at + 1]]))));
        }
    }

    fn only_a_contiguous_array_is_used_in_place_and_none_may_leave_its_allocation(backend) {
        let engine = open(backend);
        let owner = Owner::new(&engine, &[], 3200);
        let borrow = |offset, axes| PublicKeys::borrow_input(&engine, MlKem512, owner.lend_array(offset, 1, axes));
        assert_eq!(borrow(0, &[(2, 800), (800, 1)]).unwrap().device_address(), owner.1.device_address());
        assert_ne!(borrow(0, &[(2, 1600), (800, 1)]).unwrap().device_address(), owner.1.device_address());
        assert!(borrow(7, &[(0, 1600), (800, 3)]).unwrap().is_empty());
        assert_says(borrow(0, &[(2, 2401), (800, 1)]), &["3201 bytes at 0x", "ends after 3200"]);
        assert_says(borrow(0, &[(3, isize::MAX), (800, 1)]), &["ends after 3200"]);
        assert_says(borrow(0, &[(3, isize::MIN), (800, 1)]), &["are not in"]);
        let output = PublicKeys::borrow_output(&engine, MlKem512, owner.lend_array(0, 1, &[(2, 1600), (800, 1)]));
        assert_says(output, &["must be contiguous"]);
    }

    fn a_ring_product_may_borrow_its_operands_and_its_result(backend) {
        let (engine, product) = (open(backend), Product::new(Ring::new(Reduction::Cyclic, 31, 2048).unwrap(), Operand::wide(), Operand::small(1)).unwrap());
        let (wide, small) = (Vec::from_iter(0..31u16), [1i8; 31]);
        let owner = Owner::new(&engine, &[&[0, 0], bytemuck::cast_slice(&wide)].concat(), 128);
        let left = Coefficients::<u16, _>::borrow_input(&engine, owner.lend(2, 62)).unwrap();
        engine.multiply_into(&product, (&left, &small), &mut Coefficients::borrow_output(&engine, owner.lend(64, 62)).unwrap()).unwrap();
        assert_eq!(owner.read()[64..], [&465u16.to_le_bytes().repeat(31)[..], &[FILLER; 2]].concat());
        assert_says(Coefficients::<u16, _>::borrow_input(&engine, owner.lend(2, 61)), &["not a whole number"]);
    }
}

on_backends! {
    [cpu, emulator, cuda]

    fn an_output_may_be_borrowed_on_the_host(backend) {
        let (engine, mut secret, mut bytes) = (open(backend), SecretKeys::<_>::empty(MlKem512), [FILLER; 1001]);
        let mut keygen = |counts: &[usize], bytes: &mut [u8]| {
            // SAFETY: the batch is dropped first.
            let mut public = Batch::borrow_host_output(MlKem512, unsafe { ExternalHostMemory::new(&mut bytes[1..]) });
            let outcome = counts.iter().try_for_each(|&count| engine.keygen_into(count, &mut public, &mut secret));
            outcome.map(|()| secret.as_bytes()[768..1568].to_vec())
        };
        let key = keygen(&[1], &mut bytes).unwrap();
        assert_eq!(bytes[..], [&[FILLER], &key[..], &[FILLER; 200]].concat());
        assert_says(keygen(&[1, 2], &mut bytes), &["the output has 1000 bytes", "take 1600"]);
        assert_eq!(bytes[..], [&[FILLER][..], &[0; 800], &[FILLER; 200]].concat());
    }
}
