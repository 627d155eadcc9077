"""RFC 3161 tokens: asking for one, reading one, and checking it against a reader's certificates. No network."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

import rfc3161_client as tsp
from cryptography import x509
from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.hashes import SHA256
from rfc3161_client.base import HashAlgorithm

from ledger.errors import CheckFailed, Refused, located
from ledger.records import SECOND
from ledger.tables import printable, read_bytes

_LONGEST_BUNDLE = 2**22
_UNREADABLE = (ValueError, LookupError, TypeError, OverflowError, x509.InvalidVersion, UnsupportedAlgorithm)


def request_for(message: bytes) -> tsp.TimeStampRequest:
    """It holds the message's SHA-256 digest and a nonce, and asks for the authority's certificate."""
    return tsp.TimestampRequestBuilder().data(message).hash_algorithm(HashAlgorithm.SHA256).build()


def read_certificates(paths: Iterable[Path]) -> list[x509.Certificate]:
    """Each file is in PEM, with any number of certificates, or in DER."""
    found = []
    for path in paths:
        with located(str(path)):
            content = read_bytes(path, _LONGEST_BUNDLE)
            try:
                if b"-----BEGIN" in content:
                    found += x509.load_pem_x509_certificates(content)
                else:
                    found.append(x509.load_der_x509_certificate(content))
            except _UNREADABLE:
                raise Refused("this is not an X.509 certificate, in PEM or DER") from None
    return list(dict.fromkeys(found))


class Token:
    """An authority's answer about `message`. Until `check` has passed, all that it says is only a claim."""

    def __init__(self, answer: bytes, message: bytes) -> None:
        self._message = message
        try:
            self._response = response = tsp.decode_timestamp_response(_with_sorted_certificates(answer))
            if response.status != 0:
                why = printable("; ".join(response.status_string))[:200] or "it gives no reason"
                raise CheckFailed(f"the authority refused, with status {response.status}: {why}")
            info, (signed,) = response.tst_info, response.signed_data.signer_infos
            carried = map(x509.load_der_x509_certificate, sorted(response.signed_data.certificates))
            name = (signed.issuer, signed.serial_number)
            signer = next((each for each in carried if (each.issuer, each.serial_number) == name), None)
            if signer is None:
                raise CheckFailed("the token lacks the certificate that signed it")
            self._signer, self.authority = signer, printable(signer.subject.rfc4514_string())
            self.fingerprint = signer.fingerprint(SHA256())
            self.nonce, self._digest = info.nonce, info.message_imprint.message
            stated, margin = int(info.gen_time.timestamp()) * SECOND, _margin(info.accuracy)
        except _UNREADABLE:
            raise CheckFailed("it is not an RFC 3161 response") from None
        # The moment of stamping lies between these, in microseconds.
        self.earliest, self.latest = stated - margin, stated + margin
        if self._digest != request_for(message).message_imprint.message:
            raise CheckFailed("the token is of another digest than the checkpoint's")

    def check_signature(self) -> None:
        """Raise unless the certificate that the token carries signed it. Anyone can make such a certificate."""
        with suppress(x509.DuplicateExtension, *_UNREADABLE):
            if self._chains_to(_stand_ins(self._signer)):
                return
        raise CheckFailed(
            f"the token's signature is wrong, or {self.authority} was not certified to give timestamps at its time"
        )

    def check(self, trusted: Sequence[x509.Certificate]) -> None:
        """Raise unless one of these is the signer's certificate, issued it, or is the root of its chain."""
        self.check_signature()
        if any(each == self._signer or self._was_issued_by(each) for each in trusted):
            return
        # OpenSSL tries only one root of each name, and an authority may have had several.
        if not any(map(self._chains_to, (trusted, *([each] for each in trusted)))):
            raise CheckFailed(f"no certificate given vouches for {self.authority}, which signed the token")

    def _was_issued_by(self, issuer: x509.Certificate) -> bool:
        with suppress(InvalidSignature, x509.ExtensionNotFound, *_UNREADABLE):
            self._signer.verify_directly_issued_by(issuer)
            is_valid = issuer.not_valid_before_utc <= self._response.tst_info.gen_time <= issuer.not_valid_after_utc
            return is_valid and issuer.extensions.get_extension_for_class(x509.BasicConstraints).value.ca
        return False

    def _chains_to(self, roots: Sequence[x509.Certificate]) -> bool:
        try:
            return tsp.VerifierBuilder(roots=list(roots)).build().verify_message(self._response, self._message)
        except (tsp.VerificationError, *_UNREADABLE):
            return False


def _with_sorted_certificates(answer: bytes) -> bytes:
    """The library insists on DER's order for a set. OpenSSL and others write a chain's order, which nobody signs."""
    with suppress(IndexError):
        signed_data = _parts(_parts(_parts(answer)[1])[1])[0]
        certificates = _parts(_parts(signed_data)[3])
        return answer.replace(b"".join(certificates), b"".join(sorted(certificates)), 1)
    return answer


def _parts(element: bytes) -> list[bytes]:
    """The elements inside one of DER, each with its tag and length."""
    parts, rest = [], element[_extent(element)[0] :]
    while rest:
        _, end = _extent(rest)
        parts.append(rest[:end])
        rest = rest[end:]
    return parts


def _extent(element: bytes) -> tuple[int, int]:
    """Where its content starts and ends. A length of 128 or more is given in as many bytes as the low bits say."""
    if element[1] < 0x80:
        return 2, 2 + element[1]
    start = 2 + element[1] - 0x80
    return start, start + int.from_bytes(element[2:start])


def _margin(accuracy: tsp.Accuracy | None) -> int:
    """The stated accuracy in whole seconds, and at least one, since the library drops a time's fraction."""
    if accuracy is None:
        return SECOND
    seconds = (accuracy.seconds or 0) + bool(accuracy.millis or accuracy.micros)
    if seconds > 86_400:
        raise CheckFailed("the token's time is not accurate to within a day")
    return max(seconds, 1) * SECOND


def _stand_ins(signer: x509.Certificate) -> list[x509.Certificate]:
    """A chain of our own for the signer's key, dates and purpose.

    The library checks a signature only along with a chain to a root, and a token seldom carries its root.
    """
    key = ec.generate_private_key(ec.SECP256R1())
    common = x509.CertificateBuilder(
        issuer_name=signer.issuer,
        not_valid_before=signer.not_valid_before_utc.replace(tzinfo=None),
        not_valid_after=signer.not_valid_after_utc.replace(tzinfo=None),
    )
    root = common.subject_name(signer.issuer).serial_number(x509.random_serial_number()).public_key(key.public_key())
    root = root.add_extension(x509.BasicConstraints(ca=True, path_length=None), critical=True)
    leaf = common.subject_name(x509.Name.from_rfc4514_string("CN=stand-in")).serial_number(signer.serial_number)
    leaf = leaf.public_key(signer.public_key())
    for extension in signer.extensions:
        if isinstance(extension.value, x509.ExtendedKeyUsage | x509.KeyUsage):
            leaf = leaf.add_extension(extension.value, extension.critical)
    return [root.sign(key, SHA256()), leaf.sign(key, SHA256())]
