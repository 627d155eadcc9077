from . import keys as keys
from .checkpoints import Checkpoints as Checkpoints, checkpoint as checkpoint
from .keys import Keys as Keys, keygen as keygen
from .proof_text import Checkpoint as Checkpoint, InclusionProof as InclusionProof, parse_proof as parse_proof
from .prove import (
    Checked as Checked,
    PathLike as PathLike,
    Proof as Proof,
    attested_proofs as attested_proofs,
    check_proof as check_proof,
    prove as prove,
    prove_consistency as prove_consistency,
)
from .review_signatures import (
    Signatory as Signatory,
    SignedIn as SignedIn,
    signatory as signatory,
    signatory_in as signatory_in,
)
from .reviews import review as review
from .signed_note import PRIVATE as PRIVATE, PublicKey as PublicKey, parse_public_key as parse_public_key
from .stamping import checkpoint_text as checkpoint_text, stamp_ledger as stamp_ledger
from .timestamps import (
    Authority as Authority,
    Certificates as Certificates,
    Timestamp as Timestamp,
    Trusted as Trusted,
    authority_at as authority_at,
    certificate_files as certificate_files,
    timestamps_of as timestamps_of,
    trusted_certificates as trusted_certificates,
)
from .verify import (
    Verification as Verification,
    artifact_problems as artifact_problems,
    checked_chain as checked_chain,
    replayed_view as replayed_view,
    verify as verify,
)
from .verify_chain import BadEvent as BadEvent, ChainCheck as ChainCheck, check_chain as check_chain
