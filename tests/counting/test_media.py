import base64
import io
import logging
import random
import struct
import wave
import zlib

import msgspec
import pypdf
import pytest
from PIL import Image

from fitcontext_service.counting.media import Detail, Media, MediaKind, measure_media


def b64(data):
    return base64.b64encode(data).decode()


def image(format, size=(321, 123), **options):
    file = io.BytesIO()
    Image.frombytes("L", size, random.Random(0).randbytes(size[0] * size[1])).save(file, format, **options)
    return file.getvalue()


def pdf(pages):
    writer, file = pypdf.PdfWriter(), io.BytesIO()
    for _ in range(pages):
        writer.add_blank_page(612, 792)
    writer.write(file)
    return file.getvalue()


def pdf_with_object_stream(pages, padding=0):
    kids = b" ".join(b"%d 0 R" % (3 + page) for page in range(pages))
    objects = [b"<</Type/Catalog/Pages 2 0 R>>", b"<</Type/Pages/Count %d/Kids[%b]>>" % (pages, kids)]
    objects += [b"<</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]>>"] * pages
    index = body = b""
    for number, content in enumerate(objects, 1):
        index += b"%d %d " % (number, len(body))
        body += content + b"\n"

    def stream(number, keys, data):
        return b"%d 0 obj\n<<%b/Length %d>>\nstream\n%b\nendstream\nendobj\n" % (number, keys, len(data), data)

    holder, head = len(objects) + 1, b"%PDF-1.5\n"
    keys = b"/Type/ObjStm/Filter/FlateDecode/N %d/First %d" % (len(objects), len(index))
    file = head + stream(holder, keys, zlib.compress(index + body + b" " * padding))
    rows = [(0, 0, 65535), *((2, holder, place) for place in range(len(objects))), (1, len(head), 0), (1, len(file), 0)]
    keys = b"/Type/XRef/W[1 4 2]/Root 1 0 R/Size %d" % len(rows)
    table = stream(holder + 1, keys, b"".join(struct.pack(">BIH", *row) for row in rows))
    return file + table + b"startxref\n%d\n%%%%EOF\n" % len(file)


def wav(seconds):
    file = io.BytesIO()
    with wave.open(file, "wb") as sound:
        sound.setparams((1, 2, 8000, 0, "NONE", ""))
        sound.writeframes(bytes(int(seconds * 16000)))
    return file.getvalue()


def mp3(frames):
    """Frames of 1,152 samples at 44.1 kHz and 128 kbit/s."""
    return (b"\xff\xfb\x90\x00" + bytes(413)) * frames


def mp4(milliseconds):
    def box(name, payload):
        return struct.pack(">I", len(payload) + 8) + name + payload

    header = box(b"mvhd", struct.pack(">5I", 0, 0, 0, 1000, milliseconds) + bytes(80))
    return box(b"ftyp", b"isom\0\0\0\0isommp42") + box(b"mdat", bytes(5000)) + box(b"moov", header)


@pytest.mark.parametrize(
    ("format", "options"),
    [("PNG", {}), ("GIF", {}), ("JPEG", {}), ("JPEG", {"progressive": True}), ("WEBP", {}), ("WEBP", {"lossless": 1})],
)
def test_image_size(format, options):
    text = b64(image(format, **options))
    assert measure_media(text, kind=MediaKind.IMAGE) == Media(MediaKind.IMAGE, len(text), 321, 123)


def test_jpeg_size_comes_after_large_metadata_and_is_not_the_thumbnails():
    exif = b"Exif\0\0" + image("JPEG", (16, 16)) + bytes(60_000)
    media = measure_media(b64(image("JPEG", exif=exif, icc_profile=bytes(400_000))), mime_type="image/jpeg")
    assert (media.width, media.height) == (321, 123)


@pytest.mark.parametrize(
    "encode",
    [
        b64,
        lambda data: base64.urlsafe_b64encode(data).decode().rstrip("="),
        lambda data: base64.encodebytes(data).decode().replace("\n", "\r\n"),
        lambda data: "data:;name=a;BASE64," + b64(data),
    ],
)
def test_every_spelling_of_base64(encode):
    text = encode(image("JPEG", icc_profile=random.Random(1).randbytes(9000)))
    assert measure_media(text, kind=MediaKind.IMAGE) == Media(MediaKind.IMAGE, len(text), 321, 123)
    for length in range(100, 104):
        assert measure_media(encode(b"\xfb" * length), mime_type="text/plain").text_bytes == length


def test_raw_bytes_count_as_the_base64_that_they_become():
    assert measure_media(image("PNG"), mime_type="image/png") == measure_media(b64(image("PNG")), mime_type="image/png")


def test_only_the_head_of_an_image_is_decoded():
    assert measure_media(b64(image("PNG"))[:8000] + "not base64!", kind=MediaKind.IMAGE).width == 321


@pytest.mark.parametrize(("declared", "measured"), [(2_000_000_000, 2_000_000_000), (2**32 - 1, 0), (0, 0)])
def test_extreme_declared_size(declared, measured):
    png = image("PNG")
    media = measure_media(png[:16] + struct.pack(">II", declared, declared) + png[24:], kind=MediaKind.IMAGE)
    assert (media.width, media.height) == (measured, measured)


@pytest.mark.parametrize(
    "source", [None, "", "https://example.com/a.png", "gs://b/a", "s3://b/a", "file-Ab12Cd", "file_011Cx", "files/a-1"]
)
@pytest.mark.parametrize("kind", MediaKind)
def test_remote_media_has_no_size(source, kind):
    assert measure_media(source, kind=kind, detail="low") == Media(kind, detail=Detail.LOW)


def test_a_path_is_not_opened(tmp_path):
    path = tmp_path / "a.png"
    path.write_bytes(image("PNG"))
    for source in (str(path), bytes(path), path.as_uri()):
        assert measure_media(source, kind=MediaKind.IMAGE).width == 0


@pytest.mark.parametrize(
    ("mime_type", "kind"),
    [("IMAGE/PNG", "IMAGE"), ("audio/wav", "AUDIO"), ("video/mp4", "VIDEO"), ("a/b", "DOCUMENT"), ("", "DOCUMENT")],
)
def test_kind_follows_the_mime_type_unless_given(mime_type, kind):
    assert measure_media(None, mime_type=mime_type).kind.name == kind
    assert measure_media(f"data:{mime_type};base64,AAAA").kind.name == kind
    assert measure_media(None, kind=MediaKind.IMAGE, mime_type=mime_type).kind is MediaKind.IMAGE


@pytest.mark.parametrize(
    ("word", "detail"),
    [
        ("high", Detail.HIGH),
        ("original", Detail.ORIGINAL),
        ("auto", Detail.AUTO),
        ("MEDIA_RESOLUTION_MEDIUM", Detail.MEDIUM),
        ("MEDIA_RESOLUTION_ULTRA_HIGH", Detail.ORIGINAL),
        ("MEDIA_RESOLUTION_UNSPECIFIED", Detail.AUTO),
    ],
)
def test_detail(word, detail):
    assert measure_media(None, detail=word).detail is detail


@pytest.mark.parametrize("build", [pdf, pdf_with_object_stream])
@pytest.mark.parametrize("mime_type", ["application/pdf", ""])
def test_pdf_pages(build, mime_type):
    text = b64(build(37))
    assert measure_media(text, mime_type=mime_type) == Media(MediaKind.DOCUMENT, len(text), pages=37)


def test_pdf_with_a_wrong_table_offset_is_still_read():
    assert measure_media(pdf(3).replace(b"/Producer", b"  /Producer")).pages == 3


def test_pdf_that_inflates_hugely_is_unknown():
    assert measure_media(pdf_with_object_stream(2, padding=5_000_000)).pages == 0


def test_text_in_a_data_url():
    assert measure_media("data:text/csv;charset=utf-8,a%2Cb") == Media(MediaKind.DOCUMENT, 33, text_bytes=3)


@pytest.mark.parametrize(
    ("build", "length", "mime_type", "seconds"),
    [
        (wav, 2, "audio/wav", 2),
        (wav, 2.1, "audio/wav", 3),
        (mp3, 400, "audio/mpeg", 11),
        (mp4, 61_500, "video/mp4", 62),
    ],
)
def test_duration(build, length, mime_type, seconds):
    assert measure_media(b64(build(length)), mime_type=mime_type).seconds == seconds


def test_streamed_wav_is_as_long_as_its_bytes():
    whole = wav(2.5)
    assert measure_media(whole[:40] + b"\xff" * 4 + whole[44:], kind=MediaKind.AUDIO).seconds == 3


@pytest.mark.parametrize("mime_type", ["image/png", "application/pdf", "audio/wav", "video/mp4"])
@pytest.mark.parametrize("text", ["AAAA" * 50, "not base64!", "\ud800é", "A"])
def test_nonsense_is_unknown(mime_type, text):
    media = measure_media(text, mime_type=mime_type)
    assert media == Media(media.kind, len(text))


@pytest.mark.filterwarnings("error")
def test_corrupt_files_are_silent_and_stay_cacheable(caplog, capfd):
    files = [(image(format, (20, 20)), "image/x") for format in ("PNG", "JPEG", "GIF", "WEBP")]
    files += [(pdf(2), "application/pdf"), (pdf_with_object_stream(2), "application/pdf")]
    files += [(wav(0.01), "audio/wav"), (mp3(3), "audio/mpeg"), (mp4(1000), "video/mp4")]
    caplog.set_level(logging.DEBUG)
    rng = random.Random(2)
    for whole, mime_type in files * 40:
        data = bytearray(whole[: rng.choice([len(whole), rng.randrange(1, len(whole))])])
        for _ in range(rng.randrange(6)):
            data[rng.randrange(len(data))] = rng.randrange(256)
        media = measure_media(b64(data), mime_type=mime_type)
        assert msgspec.msgpack.decode(msgspec.msgpack.encode(media), type=Media) == media
        assert min(media[:-1]) >= 0
    assert not caplog.records
    assert capfd.readouterr() == ("", "")
