//! A client through all its connections, with its store if it has one.

use std::pin::{Pin, pin};
use std::time::Duration;
use std::{io, iter};

use mqtt_machine::client::{Event, SessionStatus};
use mqtt_machine::session::Received;
use mqtt_machine::{Client, Instant, ReasonCode, Version};

use crate::driver::{Driver, timer};
use crate::flags::Common;
use crate::retry::Retry;
use crate::server::{Server, Stream};
use crate::store::Store;
use crate::trace::{Trace, note};
use crate::{Result, archive};

type Connecting = Pin<Box<dyn Future<Output = io::Result<Box<dyn Stream>>>>>;

pub(crate) struct Session {
    pub(crate) client: Client,
    store: Option<Store>,
    server: Server,
    retry: Retry,
    /// Kept here, so that cancelling [`wait`](Self::wait) does not start it over.
    connecting: Option<Connecting>,
    driver: Option<Driver<Box<dyn Stream>>>,
    traced: Option<Version>,
}

impl Session {
    pub(crate) fn new(flags: &Common) -> Result<Self> {
        let config = flags.config()?;
        let server = Server::new(&flags.host, flags.port, flags.cafile.as_deref())?;
        let traced = flags.debug.then_some(config.version);
        let (store, client) = match &flags.store {
            Some(path) => Store::open(path, |saved, downtime| {
                Client::restore(config, saved, Instant::now(), downtime)
            })
            .map(|(store, client)| (Some(store), client))?,
            None => (None, Client::new(config)?),
        };
        let retry = Retry::new(store.is_some());
        let connecting: Option<Connecting> = Some(Box::pin(server.clone().connect()));
        Ok(Self { client, store, server, retry, connecting, driver: None, traced })
    }

    /// The next event. After `None` all is stored, and it is time to [`wait`](Self::wait).
    /// An error is final.
    pub(crate) fn poll_event(&mut self) -> Result<Option<Event>> {
        let mut event = self.client.poll_event();
        if event.is_none() {
            self.commit_and_fill()?;
            event = self.client.poll_event();
        }
        match &event {
            Some(Event::Connected { session, .. }) => {
                self.retry.on_accepted();
                if *session == SessionStatus::Lost {
                    note("the server has lost the session, and any messages that waited in it");
                }
            }
            Some(Event::Message(_) | Event::Published { outcome: Ok(_), .. }) => {
                self.retry.on_progress();
            }
            Some(Event::Closed(cause)) => {
                let pause = self.retry.after_close(cause)?;
                self.connect_after(pause);
            }
            _ => {}
        }
        Ok(event)
    }

    /// Waits until there may be new events. It is cancel-safe.
    pub(crate) async fn wait(&mut self) -> Result<()> {
        if let Some(driver) = &mut self.driver {
            match driver.wait(&mut self.client).await {
                Ok(bytes) => self.retry.on_input(bytes),
                Err(error) => {
                    if error.kind() != io::ErrorKind::UnexpectedEof {
                        note(error);
                    }
                    self.client.handle_close(Instant::now());
                    self.driver = None;
                }
            }
            return Ok(());
        }
        let stream = tokio::select! {
            Some(stream) = async { Some(self.connecting.as_mut()?.await) } => stream,
            () = timer(&mut self.client) => return Ok(()),
        };
        self.connecting = None;
        match stream {
            Ok(stream) => {
                let trace = self.traced.map(Trace::new);
                self.driver = Some(Driver::open(stream, &mut self.client, trace));
            }
            Err(error) => {
                let pause = self.retry.after_failure(error)?;
                self.connect_after(pause);
            }
        }
        Ok(())
    }

    /// Keeps the connection alive during `work`. Events pile up, until reading pauses.
    pub(crate) async fn during<T>(&mut self, work: impl Future<Output = T>) -> Result<T> {
        let mut work = pin!(work);
        loop {
            self.commit_and_fill()?;
            tokio::select! {
                done = &mut work => return Ok(done),
                waited = self.wait() => waited?,
            }
        }
    }

    /// Stores the client's records together with `messages`, and tells whether there were any
    /// records. It blocks for one sync.
    pub(crate) fn commit(&mut self, messages: &[Received]) -> Result<bool> {
        // A failure drops the store, so that no later commit vouches for the records it lost.
        let Some(store) = self.store.take() else { return Ok(false) };
        let records: Vec<_> = iter::from_fn(|| self.client.poll_record(Instant::now())).collect();
        if !(records.is_empty() && messages.is_empty()) {
            store.commit(&records, |transaction| archive::append(transaction, messages))?;
        }
        self.store = Some(store);
        if let Some(last) = records.last() {
            self.client.handle_stored(Instant::now(), last.number());
        }
        Ok(!records.is_empty())
    }

    /// Says goodbye, so that the will is discarded.
    pub(crate) async fn close(mut self) -> Result<()> {
        self.client.disconnect(Instant::now(), ReasonCode::Success)?;
        let Some(mut driver) = self.driver else { return Ok(()) };
        driver.fill(&mut self.client);
        Ok(driver.close().await?)
    }

    /// Asking for packets can make records, and storing records releases packets.
    fn commit_and_fill(&mut self) -> Result<()> {
        loop {
            self.driver.iter_mut().for_each(|driver| driver.fill(&mut self.client));
            if !self.commit(&[])? {
                return Ok(());
            }
        }
    }

    fn connect_after(&mut self, pause: Duration) {
        let server = self.server.clone();
        self.driver = None;
        self.connecting = Some(Box::pin(async move {
            tokio::time::sleep(pause).await;
            server.connect().await
        }));
    }
}
