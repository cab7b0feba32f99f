//! One-line summaries of packets.

use core::fmt;

use super::{
    Ack, Auth, ConnAck, Connect, Disconnect, Packet, Publish, RetainHandling, Subscription,
};
use crate::wire::{PacketType, ReasonCode};

impl fmt::Display for Packet<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.packet_type())?;
        if let Some(id) = self.id() {
            write!(f, " id={id}")?;
        }
        match self {
            Self::Connect(packet) => connect(packet, f)?,
            Self::Publish(packet) => publish(packet, f)?,
            Self::ConnAck(ConnAck { session_present, reason, .. }) => {
                write!(f, " {reason}{}", flag(*session_present, " session-present"))?;
            }
            Self::PubAck(Ack { reason, .. })
            | Self::PubRec(Ack { reason, .. })
            | Self::PubRel(Ack { reason, .. })
            | Self::PubComp(Ack { reason, .. })
            | Self::Disconnect(Disconnect { reason, .. })
            | Self::Auth(Auth { reason, .. }) => {
                if *reason != ReasonCode::Success {
                    write!(f, " {reason}")?;
                }
            }
            Self::Subscribe(packet) => list(packet.subscriptions, f, subscription)?,
            Self::Unsubscribe(packet) => {
                list(packet.filters, f, |filter, f| write!(f, "{filter:?}"))?
            }
            Self::SubAck(packet) | Self::UnsubAck(packet) => {
                list(packet.results, f, |result, f| match result {
                    ReasonCode::Success if self.packet_type() == PacketType::SubAck => {
                        f.write_str("granted QoS 0 (0x00)")
                    }
                    _ => write!(f, "{result}"),
                })?
            }
            Self::PingReq | Self::PingResp => {}
        }
        match self.properties() {
            properties if properties.is_empty() => Ok(()),
            properties => write!(f, " {properties:?}"),
        }
    }
}

fn flag(set: bool, name: &str) -> &str {
    if set { name } else { "" }
}

fn list<T>(
    items: impl IntoIterator<Item = T>,
    f: &mut fmt::Formatter<'_>,
    show: impl Fn(T, &mut fmt::Formatter<'_>) -> fmt::Result,
) -> fmt::Result {
    items.into_iter().enumerate().try_for_each(|(index, item)| {
        f.write_str(if index == 0 { " " } else { ", " })?;
        show(item, f)
    })
}

fn connect(connect: &Connect<'_>, f: &mut fmt::Formatter<'_>) -> fmt::Result {
    write!(
        f,
        " {} client={:?} keep-alive={}",
        connect.version, connect.client_id, connect.keep_alive
    )?;
    write!(f, "{}{}", flag(connect.clean_start, " clean"), flag(connect.bridge, " bridge"))?;
    if let Some(will) = connect.will {
        write!(f, " will={:?}", will.topic)?;
    }
    if let Some(user_name) = connect.user_name {
        write!(f, " user={user_name:?}")?;
    }
    f.write_str(flag(connect.password.is_some(), " password=<hidden>"))
}

fn publish(publish: &Publish<'_>, f: &mut fmt::Formatter<'_>) -> fmt::Result {
    if let Some(topic) = publish.topic {
        write!(f, " topic={topic:?}")?;
    }
    let (dup, retain) = (flag(publish.delivery.is_dup(), " dup"), flag(publish.retain, " retain"));
    write!(f, " qos={}{dup}{retain} payload={}B", publish.delivery.qos(), publish.payload.len())
}

fn subscription(
    Subscription { filter, options }: Subscription<'_>,
    f: &mut fmt::Formatter<'_>,
) -> fmt::Result {
    write!(f, "{filter:?} qos={}", options.qos)?;
    f.write_str(flag(options.no_local, " no-local"))?;
    f.write_str(flag(options.retain_as_published, " retain-as-published"))?;
    match options.retain_handling {
        RetainHandling::Always => Ok(()),
        handling => write!(f, " retain-handling={}", handling as u8),
    }
}
