//! Moves bytes between sockets and a [`Broker`], and its records to a store.
//!
//! Each turn reads from every socket that has input, and only then writes. So all that a turn
//! brings a client leaves in one write, and all that it changes is stored in one commit.

use std::collections::VecDeque;
use std::io::{self, ErrorKind};
use std::mem;
use std::time::Duration;

use mio::net::{TcpListener, TcpStream};
use mio::{Events, Interest, Poll, Token};
use mqtt_machine::broker::{ConnectionId, Policy};
use mqtt_machine::{Broker, Instant, Message};

use crate::log::Log;
use crate::socket::Socket;
use crate::store::Store;

const LISTENER: Token = Token(usize::MAX);
/// The bytes of one read, and about those of one write.
const BATCH: usize = 64 << 10;
/// A connection gets one read and this many writes before the others have their turn.
const WRITES_PER_TURN: usize = 16;
const ACCEPTS_PER_TURN: usize = 64;
const ACCEPT_RETRY: Duration = Duration::from_millis(100);
/// A signal does not always interrupt a wait.
const LONGEST_WAIT: Duration = Duration::from_secs(1);
/// How long a peer has to take its last packet and close its own side.
const LINGER: Duration = Duration::from_secs(2);
/// How long a shutdown waits for messages to be delivered.
const GRACE: Duration = Duration::from_secs(5);

pub(crate) struct Driver<P> {
    broker: Broker<P>,
    store: Option<Store>,
    log: Log,
    poll: Poll,
    events: Events,
    listener: Option<TcpListener>,
    /// When to accept next, if anyone may be waiting.
    accept_at: Option<Instant>,
    /// By [`ConnectionId::index`], which is also the token.
    connections: Vec<Option<Connection>>,
    /// The connections that have something to do in this turn.
    busy: Vec<ConnectionId>,
    /// The connections that the broker has finished with, and when to stop waiting for each.
    lingering: VecDeque<(Instant, ConnectionId)>,
    /// All connections share these two, so an idle one has no buffer.
    input: Vec<u8>,
    output: Vec<u8>,
}

struct Connection {
    id: ConnectionId,
    socket: Socket,
    is_busy: bool,
    is_lingering: bool,
    /// Whether its turn ended before its output did.
    has_output: bool,
}

impl<P: Policy> Driver<P> {
    pub(crate) fn new(
        broker: Broker<P>,
        mut listener: TcpListener,
        store: Option<Store>,
    ) -> io::Result<Self> {
        let poll = Poll::new()?;
        poll.registry().register(&mut listener, LISTENER, Interest::READABLE)?;
        Ok(Self {
            broker,
            store,
            log: Log::new(),
            poll,
            events: Events::with_capacity(1024),
            listener: Some(listener),
            accept_at: None,
            connections: Vec::new(),
            busy: Vec::new(),
            lingering: VecDeque::new(),
            input: vec![0; BATCH],
            output: Vec::new(),
        })
    }

    /// Waits for something to happen, and does what follows from it.
    pub(crate) fn turn(&mut self) -> io::Result<()> {
        let now = self.wait()?;
        self.accept(now);
        for at in 0..self.busy.len() {
            self.read(now, self.busy[at]);
        }
        self.broker.handle_timeout(now);
        while let Some(&(deadline, id)) = self.lingering.front()
            && deadline <= now
        {
            self.lingering.pop_front();
            self.close(now, id);
        }
        self.settle(now)
    }

    /// Takes no more connections, and returns once those that it has are closed.
    pub(crate) fn shut_down(mut self) -> io::Result<()> {
        let now = Instant::now();
        self.log.line(format_args!("shutting down"));
        (self.listener, self.accept_at) = (None, None);
        self.broker.shut_down(now + GRACE);
        self.settle(now)?;
        while self.broker.counters().connections > 0 {
            self.turn()?;
        }
        Ok(())
    }

    /// Sleeps until a socket is ready or a deadline comes, and returns the time.
    fn wait(&mut self) -> io::Result<Instant> {
        let now = Instant::now();
        let lingering = self.lingering.front().map(|&(deadline, _)| deadline);
        let busy = self.busy.first().map(|_| now);
        let deadline = [self.broker.poll_timeout(), self.accept_at, lingering, busy]
            .into_iter()
            .flatten()
            .fold(now + LONGEST_WAIT, Instant::min);
        match self.poll.poll(&mut self.events, Some(deadline.duration_since(now))) {
            Err(error) if error.kind() != ErrorKind::Interrupted => return Err(error),
            _ => {}
        }
        for event in &self.events {
            if event.token() == LISTENER {
                self.accept_at.get_or_insert(now);
            } else if let Some(connection) = &mut self.connections[event.token().0] {
                connection.socket.note(event);
                connection.join(&mut self.busy);
            }
        }
        Ok(Instant::now())
    }

    fn accept(&mut self, now: Instant) {
        for _ in 0..ACCEPTS_PER_TURN {
            let is_due = self.accept_at.is_some_and(|at| at <= now);
            let Some(listener) = self.listener.as_ref().filter(|_| is_due) else { return };
            match listener.accept() {
                Ok((stream, address)) => match self.open(now, stream) {
                    Ok(id) => self.log.line(format_args!("{id} opened from {address}")),
                    Err(error) => self.log.line(format_args!("turned {address} away: {error}")),
                },
                Err(error) if error.kind() == ErrorKind::WouldBlock => self.accept_at = None,
                Err(error) if error.kind() == ErrorKind::ConnectionAborted => {}
                // Most likely there is no descriptor left. Callers wait in the backlog meanwhile.
                Err(error) => {
                    self.log.line(format_args!("cannot accept for now: {error}"));
                    self.accept_at = Some(now + ACCEPT_RETRY);
                }
            }
        }
    }

    fn open(&mut self, now: Instant, mut stream: TcpStream) -> io::Result<ConnectionId> {
        stream.set_nodelay(true)?;
        let id = self.broker.handle_open(now).map_err(io::Error::other)?;
        self.poll
            .registry()
            .register(&mut stream, Token(id.index()), Interest::READABLE | Interest::WRITABLE)
            .inspect_err(|_| self.broker.handle_close(now, id))?;
        if self.connections.len() <= id.index() {
            self.connections.resize_with(id.index() + 1, || None);
        }
        let socket = Socket::new(stream);
        self.connections[id.index()] =
            Some(Connection { id, socket, is_busy: false, is_lingering: false, has_output: false });
        Ok(id)
    }

    fn read(&mut self, now: Instant, id: ConnectionId) {
        let Some(connection) = find(&mut self.connections, id) else { return };
        if connection.has_input(&self.broker) {
            match connection.socket.receive(&mut self.input) {
                Some(bytes) => self.broker.handle_input(now, id, bytes),
                None => self.close(now, id),
            }
        }
    }

    /// Takes the broker's packets, records and events, and keeps busy only those with work left.
    fn settle(&mut self, now: Instant) -> io::Result<()> {
        for at in 0..self.busy.len() {
            self.write(now, self.busy[at]);
        }
        loop {
            while let Some(id) = self.broker.poll_ready() {
                self.write(now, id);
            }
            let Some(store) = &self.store else { break };
            let Some(record) = self.broker.poll_record(now) else { break };
            let number = record.number();
            store.commit(&[record], |_| Ok(()))?;
            self.broker.handle_stored(now, number);
        }
        while let Some(event) = self.broker.poll_event() {
            self.log.event(&event);
        }
        self.log.flush(now);
        self.busy.retain(|&id| {
            find(&mut self.connections, id).is_some_and(|connection| {
                connection.is_busy = connection.has_output || connection.has_input(&self.broker);
                connection.is_busy
            })
        });
        Ok(())
    }

    /// Polls packets only while the socket has room: the rest wait in the broker, within its limits.
    fn write(&mut self, now: Instant, id: ConnectionId) {
        let Some(connection) = find(&mut self.connections, id) else { return };
        connection.join(&mut self.busy);
        for _ in 0..WRITES_PER_TURN {
            connection.has_output = connection.socket.flush() && {
                let large = fill(&mut self.output, &mut self.broker, now, id);
                let may_have_more = large.is_some() || self.output.len() >= BATCH;
                connection.socket.send(&self.output, large);
                may_have_more
            };
            if !connection.has_output {
                break;
            }
        }
        // Closing a socket that has unread input resets it, and the peer may then lose the packet
        // that says why. So end only our side, and read on until the peer ends its own.
        if !self.broker.is_open(id) {
            if !mem::replace(&mut connection.is_lingering, true) {
                self.lingering.push_back((now + LINGER, id));
            }
            connection.socket.finish();
        }
    }

    fn close(&mut self, now: Instant, id: ConnectionId) {
        self.connections[id.index()].take_if(|connection| connection.id == id);
        self.broker.handle_close(now, id);
    }
}

impl Connection {
    fn join(&mut self, busy: &mut Vec<ConnectionId>) {
        if !mem::replace(&mut self.is_busy, true) {
            busy.push(self.id);
        }
    }

    /// Input that the broker does not want yet stays in the socket, and so slows its sender.
    fn has_input(&self, broker: &Broker<impl Policy>) -> bool {
        self.socket.is_readable() && (self.is_lingering || broker.wants_input(self.id))
    }
}

/// Fills `batch` with a connection's next packets. A message with a large payload ends it and is
/// returned, so that however many slow subscribers wait for that payload, it is in memory once.
fn fill(
    batch: &mut Vec<u8>,
    broker: &mut Broker<impl Policy>,
    now: Instant,
    id: ConnectionId,
) -> Option<Message> {
    batch.clear();
    while batch.len() < BATCH {
        let packet = broker.poll_transmit(now, id)?;
        if let Some(large) = packet.message().filter(|message| message.payload().len() >= BATCH) {
            let _payload = packet.write_vectored(batch);
            return Some(large.clone());
        }
        packet.write(batch);
    }
    None
}

/// The connection, unless it has closed. Another may have its index by now.
fn find(connections: &mut [Option<Connection>], id: ConnectionId) -> Option<&mut Connection> {
    connections.get_mut(id.index())?.as_mut().filter(|connection| connection.id == id)
}
