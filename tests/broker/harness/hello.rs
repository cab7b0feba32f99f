use super::*;

/// A CONNECT in the making: a clean session and no keep-alive, until told otherwise.
#[derive(Clone)]
pub(crate) struct Hello {
    pub(super) version: Version,
    client_id: String,
    clean_start: bool,
    keep_alive: u16,
    properties: Vec<Property<'static>>,
    will: Option<(Message, u32)>,
    user_name: Option<&'static str>,
}

pub(crate) fn hello(version: Version, client_id: &str) -> Hello {
    let (client_id, properties) = (client_id.into(), Vec::new());
    Hello {
        version,
        client_id,
        clean_start: true,
        keep_alive: 0,
        properties,
        will: None,
        user_name: None,
    }
}

impl Hello {
    /// Resumes the session, and keeps it for a day, or before 5.0 for ever.
    pub(crate) fn lasting(self) -> Self {
        match self.version {
            V5 => self.clean_start(false).expiry(86_400),
            _ => self.clean_start(false),
        }
    }

    pub(crate) fn clean_start(self, clean_start: bool) -> Self {
        Self { clean_start, ..self }
    }

    pub(crate) fn expiry(self, secs: u32) -> Self {
        self.with(Property::SessionExpiry(secs))
    }

    pub(crate) fn keep_alive(self, keep_alive: u16) -> Self {
        Self { keep_alive, ..self }
    }

    pub(crate) fn receive_maximum(self, messages: u16) -> Self {
        self.with(Property::ReceiveMaximum(messages.try_into().unwrap()))
    }

    pub(crate) fn max_packet_size(self, bytes: u32) -> Self {
        self.with(Property::MaximumPacketSize(bytes.try_into().unwrap()))
    }

    pub(crate) fn with(mut self, property: Property<'static>) -> Self {
        self.properties.push(property);
        self
    }

    pub(crate) fn will(self, line: &str) -> Self {
        self.delayed_will(message(line), 0)
    }

    pub(crate) fn delayed_will(self, will: Message, delay: u32) -> Self {
        Self { will: Some((will, delay)), ..self }
    }

    pub(crate) fn user(self, user_name: &'static str) -> Self {
        Self { user_name: Some(user_name), ..self }
    }

    pub(super) fn frame(&self) -> Frame {
        let (mut properties, mut of_will) =
            (PropertiesBuf::new(vec![]), PropertiesBuf::new(vec![]));
        properties.push_all(self.properties.iter().copied()).unwrap();
        let will = self.will.as_ref().map(|(will, delay)| {
            of_will.copy_from(will.properties()).unwrap();
            of_will.push_all((*delay > 0).then_some(Property::WillDelay(*delay))).unwrap();
            Will {
                qos: will.qos(),
                retain: will.retain(),
                properties: of_will.as_properties(),
                ..Will::new(will.topic().as_str(), will.payload()).unwrap()
            }
        });
        let connect = Connect {
            clean_start: self.clean_start,
            keep_alive: self.keep_alive,
            properties: properties.as_properties(),
            will,
            user_name: self.user_name.map(|name| name.try_into().unwrap()),
            ..Connect::new(self.version, &self.client_id).unwrap()
        };
        Frame::new(&connect.into(), self.version).unwrap()
    }
}
