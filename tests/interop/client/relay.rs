//! A TCP relay that cuts each connection after a seeded random number of bytes.

use std::io::{self, Read};
use std::net::{Ipv4Addr, Shutdown, SocketAddr, TcpListener, TcpStream};
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;
use std::time::Duration;

pub(super) struct Relay {
    pub(super) address: SocketAddr,
    cuts: Arc<AtomicUsize>,
}

impl Relay {
    /// Each direction of each connection gets an allowance from `bytes`. The first to use it up
    /// ends both, at once or after a short silence.
    ///
    /// Without the silence no acknowledgement might ever get back: mosquitto 2.0.11 outgrows its
    /// window, and then starts each connection with a burst longer than any allowance.
    pub(super) fn start(server: SocketAddr, seed: u64, bytes: Range<u64>) -> Self {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
        let relay = Self { address: listener.local_addr().unwrap(), cuts: Arc::default() };
        let (cuts, mut random) = (relay.cuts.clone(), fastrand::Rng::with_seed(seed));
        thread::spawn(move || {
            while let (Ok((near, _)), Ok(far)) = (listener.accept(), TcpStream::connect(server)) {
                let (near, far) = (Arc::new(near), Arc::new(far));
                for (from, to) in [(near.clone(), far.clone()), (far, near)] {
                    let (allowance, cuts) = (random.u64(bytes.clone()), cuts.clone());
                    let silence = Duration::from_millis(if random.bool() { 30 } else { 0 });
                    thread::spawn(move || {
                        if pass_on(&from, &to, allowance).is_ok_and(|count| count == allowance) {
                            cuts.fetch_add(1, Ordering::Relaxed);
                            thread::sleep(silence);
                        }
                        let _ = (from.shutdown(Shutdown::Write), to.shutdown(Shutdown::Write));
                        // Reading on spares the server a reset. If a write fails while mosquitto
                        // 2.0.11 resumes a session, it later repeats a PUBLISH after its PUBREL.
                        let _ = io::copy(&mut &*from, &mut io::sink());
                    });
                }
            }
        });
        relay
    }

    pub(super) fn cuts(&self) -> usize {
        self.cuts.load(Ordering::Relaxed)
    }
}

fn pass_on(from: &TcpStream, mut to: &TcpStream, allowance: u64) -> io::Result<u64> {
    to.set_nodelay(true)?;
    io::copy(&mut from.take(allowance), &mut to)
}
