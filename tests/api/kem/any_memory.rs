//! A memory that is chosen at run time.

use tensorkem::memory::{Host, Place};
use tensorkem::*;

use crate::{assert_says, open};

on_backends! {
    [cpu, emulator, cuda]

    fn records_outlive_their_batch_in_each_memory(backend) {
        let engine = open(backend);
        for place in [Place::Host, Place::Pinned, Place::Device] {
            let (mut public, mut secret) = (Batch::empty_in(MlKem512, place), SecretKeys::<_>::empty(MlKem512));
            engine.keygen_into(2, &mut public, &mut secret).unwrap();
            let mut memory = public.into_memory();
            let is_on_gpu = place == Place::Device && backend != Backend::Cpu;
            assert_eq!((memory.place(), memory.device_address().is_some()), (place, is_on_gpu));
            assert_eq!(memory.host_bytes_mut().map(|bytes| bytes.len()), (!is_on_gpu).then_some(1600));

            let view = |bytes| PublicKeys::from_memory(MlKem512, &memory, bytes);
            let second = engine.copy::<_, _, Host>(&view(800..1600).unwrap()).unwrap();
            assert_eq!(second.as_bytes(), &secret.get(1).unwrap().as_bytes()[768..1568]);
            assert_says(view(800..2400), &["lies outside"]);
            assert_says(view(1..801), &["1..801"]);
        }
    }
}
