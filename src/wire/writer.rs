use super::{PacketId, VarInt, cover};

/// Where an encoder puts bytes. Running one encoder into a [`Counter`] and then into a buffer
/// is what keeps the size and the bytes in agreement.
pub(crate) trait Sink {
    fn put(&mut self, bytes: &[u8]);

    /// Puts bytes that mostly number `WIDTH` to `WIDTH * COUNT`, but vary within that.
    #[inline(always)]
    fn put_varied<const WIDTH: usize, const COUNT: usize>(&mut self, bytes: &[u8]) {
        self.put(bytes);
    }

    /// A payload or a block of properties.
    #[inline(always)]
    fn block(&mut self, bytes: &[u8]) {
        self.put_varied::<16, 9>(bytes);
    }

    /// Puts the first `len` of `bytes`.
    #[inline(always)]
    fn put_first<const N: usize>(&mut self, bytes: [u8; N], len: usize) {
        self.put(bytes.get(..len).unwrap_or(&bytes));
    }

    #[inline(always)]
    fn u8(&mut self, value: u8) {
        self.put(&[value]);
    }

    #[inline(always)]
    fn u16(&mut self, value: u16) {
        self.put(&value.to_be_bytes());
    }

    #[inline(always)]
    fn u32(&mut self, value: u32) {
        self.put(&value.to_be_bytes());
    }

    #[inline(always)]
    fn varint(&mut self, value: usize) {
        match VarInt::encode_short(value) {
            Some((bytes, len)) => self.put_first(bytes, len),
            None => self.put_first(VarInt::spread(value), VarInt::width(value)),
        }
    }

    #[inline(always)]
    fn packet_id_if(&mut self, id: Option<PacketId>) {
        self.put_first(id.map_or(0, PacketId::get).to_be_bytes(), 2 * usize::from(id.is_some()));
    }

    /// A text or binary value, whose type has bounded its length.
    #[inline(always)]
    fn prefixed_by<const WIDTH: usize, const COUNT: usize>(&mut self, bytes: &[u8]) {
        self.u16(bytes.len() as u16);
        self.put_varied::<WIDTH, COUNT>(bytes);
    }

    /// A name, a key or the like, which is mostly short.
    #[inline(always)]
    fn prefixed(&mut self, bytes: &[u8]) {
        self.prefixed_by::<4, 8>(bytes);
    }

    /// A topic or a filter.
    #[inline(always)]
    fn topic(&mut self, bytes: &[u8]) {
        self.prefixed_by::<16, 5>(bytes);
    }
}

/// Counts bytes, in a number wide enough for any list of filters even where `usize` is not.
pub(crate) struct Counter(pub(crate) u64);

impl Sink for Counter {
    #[inline(always)]
    fn put(&mut self, bytes: &[u8]) {
        self.0 += bytes.len() as u64;
    }
}

/// Fills a slice that was cut to the counted size.
pub(crate) struct Writer<'a>(pub(crate) &'a mut [u8]);

impl Writer<'_> {
    #[inline(always)]
    fn advance(&mut self, len: usize) -> &mut [u8] {
        self.0.split_off_mut(..len).expect("the size was counted")
    }
}

impl Sink for Writer<'_> {
    #[inline(always)]
    fn put(&mut self, bytes: &[u8]) {
        self.advance(bytes.len()).copy_from_slice(bytes);
    }

    #[inline(always)]
    fn put_varied<const WIDTH: usize, const COUNT: usize>(&mut self, bytes: &[u8]) {
        cover::copy::<WIDTH, COUNT>(bytes, self.advance(bytes.len()));
    }

    /// Writes all `N` where they fit, since later fields overwrite the surplus.
    #[inline(always)]
    fn put_first<const N: usize>(&mut self, bytes: [u8; N], len: usize) {
        match self.0.first_chunk_mut() {
            Some(room) => *room = bytes,
            None => self.0.iter_mut().zip(bytes).for_each(|(room, byte)| *room = byte),
        }
        self.advance(len);
    }
}

/// Appends to a buffer that has room for the counted size.
#[cfg(feature = "alloc")]
pub(crate) struct Appender<'a, B>(pub(crate) &'a mut B);

#[cfg(feature = "alloc")]
impl<B: bytes::BufMut> Sink for Appender<'_, B> {
    #[inline(always)]
    fn put(&mut self, bytes: &[u8]) {
        self.0.put_slice(bytes);
    }
}
