//! Ending a call from another thread.

use tensorkem::key_files::{Encoding, Reader};
use tensorkem::memory::Host;
use tensorkem::*;

use crate::open;

on_backends! {
    [cpu, emulator, cuda]

    fn an_interrupted_call_leaves_nothing_and_the_engine_goes_on(backend) {
        let (engine, interrupt) = (open(backend), Interrupt::default());
        let (mut public, mut secret) = interrupt.watch(|| engine.keygen::<MlKem512>(2)).unwrap();
        let table = engine.prepare_table(&secret).unwrap();
        let (stored, file) = (engine.copy::<_, _, Host>(&public).unwrap(), key_files::encode_public_keys(&public, Encoding::Pem).unwrap());
        interrupt.clone().raise();
        interrupt.watch(|| {
            assert_eq!(table.add(&secret).unwrap_err(), Error::Interrupted);
            assert_eq!(engine.keygen_into(1, &mut public, &mut secret), Err(Error::Interrupted));
            assert_eq!(Seeds::random(MlKem512, 1), Err(Error::Interrupted));
            assert_eq!(key_files::encode_public_keys(&stored, Encoding::Pem), Err(Error::Interrupted));
            assert_eq!(Reader::new(MlKem512, Encoding::Pem, &file[..]).unwrap().public_keys(9), Err(Error::Interrupted));
            // Only this thread watches the flag, and a key is wiped whatever the flag says.
            std::thread::scope(|scope| scope.spawn(|| engine.keygen::<MlKem512>(1)).join()).unwrap().unwrap();
            table.remove(&[0]).unwrap();
        });
        assert_eq!([public.len(), secret.len(), table.len()], [0, 0, 1]);
        engine.keygen_into(1, &mut public, &mut secret).unwrap();
    }
}
