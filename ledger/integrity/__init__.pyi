from . import keys as keys, merkle as merkle
from .checkpoints import (
    Checkpoints as Checkpoints,
    checkpoint as checkpoint,
    checkpoint_list as checkpoint_list,
    level_of as level_of,
    origin_named as origin_named,
)
from .cosignatures import Quorum as Quorum, witnessed_notes as witnessed_notes
from .keys import (
    Keys as Keys,
    WitnessKeys as WitnessKeys,
    keygen as keygen,
    public_keys as public_keys,
    quorum_of as quorum_of,
)
from .proof_text import Checkpoint as Checkpoint, InclusionProof as InclusionProof, parse_proof as parse_proof
from .prove import (
    LIMITS as LIMITS,
    Checked as Checked,
    PathLike as PathLike,
    Proof as Proof,
    attested_proofs as attested_proofs,
    check_proof as check_proof,
    prove as prove,
    prove_consistency as prove_consistency,
    read_statement as read_statement,
)
from .review_signatures import (
    Signatory as Signatory,
    SignedIn as SignedIn,
    content_digest as content_digest,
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
