//! RabbitMQ passes on messages that lapin cannot parse: a property or routing key that is not UTF-8, or headers nested
//! very deeply. lapin then drops the connection, and would meet the same message on the next. So frames are mended on
//! their way in, which takes a transport of our own. It is also where large messages are held back.

use std::{
    io,
    net::SocketAddr,
    time::{Duration, Instant},
};

use amq_protocol::{frame::parse_frame, types::parsing::parse_field_table};
use async_rs::{Runtime, Tokio, traits::Reactor, util::RuntimeParts};
use futures::{
    AsyncRead, AsyncWrite, Stream, StreamExt, TryStreamExt,
    stream::{self, BoxStream},
};
use lapin::{
    Connection, ConnectionProperties,
    tcp::{AMQPUriTcpExt, AsyncTcpStream},
    uri::AMQPUri,
};
use tokio_util::{
    bytes::BytesMut,
    codec::{Decoder, FramedRead},
    compat::{FuturesAsyncReadCompatExt, TokioAsyncReadCompatExt},
    io::StreamReader,
};

use crate::backpressure::{Arrival, Backpressure, LARGE_BYTES};

/// Holds the properties as they came.
const UNREADABLE: &[u8] = b"Docket-Unreadable-Properties";
/// Type, channel and size. A frame ends in one more byte.
const FRAME_HEAD: usize = 7;
const HEARTBEAT: [u8; 8] = [8, 0, 0, 0, 0, 0, 0, 0xCE];
const METHOD: u8 = 1;
const CONTENT_HEADER: u8 = 2;
/// Class, weight and the body's size.
const BEFORE_PROPERTIES: usize = FRAME_HEAD + 12;
/// So that the mended frame is well within what lapin accepts.
const MAX_KEPT: usize = 4000;

pub(crate) async fn connect(
    uri: AMQPUri,
    properties: ConnectionProperties,
    backpressure: Backpressure,
) -> lapin::Result<Connection> {
    let timers = Tokio::current();
    let open = async move |uri: AMQPUri, _| {
        let (reading, writing) = tokio::io::split(uri.connect_async(&Runtime::tokio_current()).await?.compat());
        // lapin reads on a thread of its own.
        let (backpressure, timers) = (backpressure.clone(), timers.clone());
        let frames = FramedRead::with_capacity(reading, Mending::default(), 1 << 17);
        let mended = StreamReader::new(
            frames.map_ok(move |frames| admitted(frames, &backpressure, timers.clone())).try_flatten(),
        );
        Ok(AsyncTcpStream::Plain(Box::new(tokio::io::join(mended, writing).compat()) as Box<dyn Transport>))
    };
    let runtime = Runtime::new(RuntimeParts::new(Tokio::current(), AnyTransport(Tokio::current())));
    Connection::connector(uri, runtime, open, properties).await
}

/// While a large message waits for room, the broker's heartbeats wait behind it. lapin would drop the connection, and
/// messages that are being committed would come again, so it gets heartbeats from here.
fn admitted(
    (frames, large): Frames,
    backpressure: &Backpressure,
    timers: Tokio,
) -> BoxStream<'static, io::Result<BytesMut>> {
    let (frames, backpressure) = (stream::iter([Ok(frames)]), backpressure.clone());
    let Some(arrival) = large else { return frames.boxed() };
    let heartbeats =
        stream::repeat(()).then(move |()| timers.sleep(Duration::from_secs(1))).map(|_| Ok(HEARTBEAT[..].into()));
    heartbeats.take_until(async move { backpressure.admit(arrival).await }).chain(frames).boxed()
}

#[derive(Default)]
struct Mending {
    /// Of the message whose frames are passing.
    tag: u64,
}

/// With the large message that they begin, if they do.
type Frames = (BytesMut, Option<Arrival>);

impl Decoder for Mending {
    type Item = Frames;
    type Error = io::Error;

    /// All the whole frames up to the next one that needs mending or begins a large message, or that one.
    fn decode(&mut self, buffer: &mut BytesMut) -> io::Result<Option<Frames>> {
        let mut sound = 0;
        while let Some(&[kind, high, low, a, b, c, d]) = buffer[sound..].first_chunk() {
            let length = FRAME_HEAD + u32::from_be_bytes([a, b, c, d]) as usize + 1;
            let Some(frame) = buffer.get_mut(sound..sound + length) else { break };
            if kind == METHOD {
                self.tag = mend_route(frame).unwrap_or(self.tag);
            } else if kind == CONTENT_HEADER && length > BEFORE_PROPERTIES {
                let bytes = number_before(frame, BEFORE_PROPERTIES).unwrap_or_default().saturating_add(length as u64);
                let large = (bytes > LARGE_BYTES).then_some(Arrival {
                    channel: u16::from_be_bytes([high, low]),
                    tag: self.tag,
                    bytes,
                });
                let is_readable = parse_frame(&*frame).is_ok();
                if large.is_some() || !is_readable {
                    if sound > 0 {
                        break;
                    }
                    let frame = buffer.split_to(length);
                    let frame = if is_readable { frame } else { readable(&frame).ok_or(io::ErrorKind::InvalidData)? };
                    return Ok(Some((frame, large)));
                }
            }
            sound += length;
        }
        Ok((sound > 0).then(|| (buffer.split_to(sound), None)))
    }
}

fn number_before(frame: &[u8], end: usize) -> Option<u64> {
    frame.get(..end)?.last_chunk().copied().map(u64::from_be_bytes)
}

/// In `basic.deliver` and `basic.get-ok`, the exchange and the routing key follow a delivery tag and a flag. Returns the tag.
fn mend_route(frame: &mut [u8]) -> Option<u64> {
    let mut at = FRAME_HEAD
        + 4
        + 9
        + match frame.get(FRAME_HEAD..FRAME_HEAD + 5)? {
            [0, 60, 0, 60, consumer_tag] => 1 + usize::from(*consumer_tag),
            [0, 60, 0, 71, _] => 0,
            _ => return None,
        };
    let tag = number_before(frame, at - 1);
    for _ in 0..2 {
        let end = at + 1 + usize::from(*frame.get(at)?);
        let name = frame.get_mut(at + 1..end)?;
        if std::str::from_utf8(name).is_err() {
            name.iter_mut().filter(|byte| !byte.is_ascii()).for_each(|byte| *byte = b'?');
        }
        at = end;
    }
    tag
}

/// Leaves out each property that cannot be parsed, and notes the original bytes in a header.
fn readable(frame: &[u8]) -> Option<BytesMut> {
    /// In the order of their flags, from the highest bit: 0 is a short string, 4 the headers, and others their sizes.
    const PROPERTIES: [usize; 14] = [0, 0, 4, 1, 1, 0, 0, 0, 0, 8, 0, 0, 0, 0];
    let sized = |bytes: &[u8]| [&(bytes.len() as u32).to_be_bytes(), bytes].concat();
    let (original, end) = frame[BEFORE_PROPERTIES..].split_at(frame.len() - BEFORE_PROPERTIES - 1);
    let note =
        [&[UNREADABLE.len() as u8], UNREADABLE, b"x", &sized(&original[..original.len().min(MAX_KEPT)])].concat();
    let (given, mut rest) = original.split_first_chunk().map(|(flags, rest)| (u16::from_be_bytes(*flags), rest))?;
    let (mut flags, mut kept) = (0u16, vec![]);
    for (flag, kind) in (0..16).rev().map(|bit| 1 << bit).zip(PROPERTIES) {
        let length = match kind {
            _ if given & flag == 0 => 0,
            0 => 1 + usize::from(*rest.first()?),
            4 => 4 + u32::from_be_bytes(*rest.first_chunk()?) as usize,
            size => size,
        };
        let value = rest.split_off(..length)?;
        let value = match kind {
            4 if value.len() < MAX_KEPT && parse_field_table(value).is_ok() => sized(&[&value[4..], &note].concat()),
            4 => sized(&note),
            _ if value.is_empty() || (kind == 0 && std::str::from_utf8(&value[1..]).is_err()) => continue,
            _ => value.into(),
        };
        flags |= flag;
        kept.extend(value);
    }
    let payload = [&frame[FRAME_HEAD..BEFORE_PROPERTIES], &flags.to_be_bytes(), &kept].concat();
    Some([&frame[..3], &sized(&payload), end].concat()[..].into())
}

trait Transport: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> Transport for T {}

/// Tokio's timers. lapin takes the type of its stream from here, and opens none itself.
#[derive(Clone, Debug)]
struct AnyTransport(Tokio);

impl Reactor for AnyTransport {
    type TcpStream = Box<dyn Transport>;
    type Sleep = <Tokio as Reactor>::Sleep;

    fn register<H: io::Read + io::Write + std::os::fd::AsFd + Send + 'static>(
        &self,
        _: H,
    ) -> io::Result<impl AsyncRead + AsyncWrite + Send + Unpin + 'static> {
        Err::<Self::TcpStream, _>(io::ErrorKind::Unsupported.into())
    }

    fn sleep(&self, length: Duration) -> Self::Sleep {
        self.0.sleep(length)
    }

    fn interval(&self, length: Duration) -> impl Stream<Item = Instant> + Send + 'static {
        self.0.interval(length)
    }

    fn tcp_connect_addr(&self, _: SocketAddr) -> impl Future<Output = io::Result<Self::TcpStream>> + Send + 'static {
        std::future::ready(Err(io::ErrorKind::Unsupported.into()))
    }
}
