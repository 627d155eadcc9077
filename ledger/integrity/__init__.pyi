from . import keys as keys
from .checkpoints import Checkpoints as Checkpoints, checkpoint as checkpoint
from .keys import Keys as Keys, keygen as keygen
from .proof_text import Checkpoint as Checkpoint
from .prove import (
    Checked as Checked,
    PathLike as PathLike,
    Proof as Proof,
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
from .verify import (
    Verification as Verification,
    artifact_problems as artifact_problems,
    checked_chain as checked_chain,
    replayed_view as replayed_view,
    verify as verify,
)
from .verify_chain import BadEvent as BadEvent, ChainCheck as ChainCheck, check_chain as check_chain
