//! Ending a call from another thread.

use tensorkem::*;

use crate::open;

on_backends! {
    [cpu, emulator, cuda]

    fn an_interrupted_call_leaves_nothing_and_the_engine_goes_on(backend) {
        let (engine, interrupt) = (open(backend), Interrupt::default());
        let (mut public, mut secret) = interrupt.watch(|| engine.keygen::<MlKem512>(2)).unwrap();
        let table = engine.prepare_table(&secret).unwrap();
        interrupt.clone().raise();
        interrupt.watch(|| {
            assert_eq!(table.add(&secret).unwrap_err(), Error::Interrupted);
            assert_eq!(engine.keygen_into(1, &mut public, &mut secret), Err(Error::Interrupted));
            // Only this thread watches the flag, and a key is wiped whatever the flag says.
            std::thread::scope(|scope| scope.spawn(|| engine.keygen::<MlKem512>(1)).join()).unwrap().unwrap();
            table.remove(&[0]).unwrap();
        });
        assert_eq!([public.len(), secret.len(), table.len()], [0, 0, 1]);
        engine.keygen_into(1, &mut public, &mut secret).unwrap();
    }
}
