use alloc::boxed::Box;
use alloc::vec::Vec;
use core::fmt;

use super::Link;
use crate::packet::{Auth, Frame, Packet, Properties, PropertiesBuf};
use crate::wire::{Error, ErrorKind, PropertyId, ReasonCode, Secret};

/// The data of one step of enhanced authentication, which may be empty. `Debug` hides it.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct AuthData(Box<[u8]>);

impl AuthData {
    /// The bytes.
    pub fn as_bytes(&self) -> &[u8] {
        &self.0
    }

    pub(crate) fn of(properties: Properties<'_>) -> Self {
        properties.authentication_data().unwrap_or_default().as_bytes().into()
    }
}

impl<T: Into<Vec<u8>>> From<T> for AuthData {
    fn from(bytes: T) -> Self {
        Self(bytes.into().into())
    }
}

impl fmt::Debug for AuthData {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Secret(&self.0).fmt(f)
    }
}

/// Enhanced authentication on one connection, at either end.
pub(crate) struct Authentication {
    pub(crate) method: Box<str>,
    /// Whether an exchange is under way.
    pub(crate) running: bool,
    /// Whether this end speaks next in it.
    pub(crate) our_turn: bool,
}

impl Authentication {
    /// The exchange that a CONNECT with this method starts.
    pub(crate) fn start(method: &str, our_turn: bool) -> Box<Self> {
        Box::new(Self { method: method.into(), running: true, our_turn })
    }

    /// Whether a packet names the method of `this`, or none if there is none.
    pub(crate) fn check_method(
        this: Option<&Self>,
        properties: Properties<'_>,
    ) -> Result<(), Error> {
        let named = properties.authentication_method().map(|method| method.as_str());
        if named != this.map(|this| &*this.method) {
            return Err(
                ErrorKind::WrongAuthenticationMethod.in_property(PropertyId::AuthenticationMethod)
            );
        }
        Ok(())
    }

    /// Takes the peer's AUTH, if it comes in turn.
    pub(crate) fn receive(this: Option<&mut Self>, auth: &Auth<'_>) -> Result<AuthData, Error> {
        let this = this.ok_or(ErrorKind::OutOfTurn)?;
        // A bare success has no room for the method.
        if !auth.properties.is_empty() {
            Self::check_method(Some(this), auth.properties)?;
        }
        this.step(auth.reason, false)?;
        Ok(AuthData::of(auth.properties))
    }

    /// Queues this end's AUTH, if it is its turn.
    pub(crate) fn send(
        this: Option<&mut Self>,
        reason: ReasonCode,
        data: &[u8],
        link: &mut Link,
    ) -> Result<(), Error> {
        let this = this.ok_or(ErrorKind::OutOfTurn)?;
        let frame = this.frame(reason, data, link)?;
        this.step(reason, true)?;
        link.control.push_frame(frame);
        Ok(())
    }

    /// Adds the method, and the data unless that is empty.
    pub(crate) fn describe(
        &self,
        data: &[u8],
        properties: &mut PropertiesBuf<Vec<u8>>,
    ) -> Result<(), Error> {
        properties.authentication_method(&self.method)?;
        if !data.is_empty() {
            properties.authentication_data(data)?;
        }
        Ok(())
    }

    fn frame(&self, reason: ReasonCode, data: &[u8], link: &Link) -> Result<Frame, Error> {
        let mut properties = PropertiesBuf::default();
        self.describe(data, &mut properties)?;
        link.frame(&Packet::Auth(Auth { reason, properties: properties.as_properties() }))
    }

    fn step(&mut self, reason: ReasonCode, ours: bool) -> Result<(), ErrorKind> {
        let in_turn = match reason {
            ReasonCode::Reauthenticate => !self.running,
            _ => self.running && self.our_turn == ours,
        };
        if !in_turn {
            return Err(ErrorKind::OutOfTurn);
        }
        self.running = reason != ReasonCode::Success;
        self.our_turn = !ours;
        Ok(())
    }
}
