"""The modules that define record types, each in its `RECORD_TYPES`.

They are named and not imported, so that a command loads only as many as it takes to find the types that it meets.
"""

RECORD_MODULES = (
    "ledger.records.registry",
    "ledger.behaviour.records",
    "ledger.benchmarks.records",
    "ledger.studies.records",
    "ledger.exchange.records",
    "ledger.integrity.records",
)

# For a type whose rules need the rest of the ledger, the module whose `check_version(view, id)` each write calls.
# The view holds the new version. Raising `Refused` undoes the transaction, and what the rule appends joins it.
WRITE_RULES = {
    "study": "ledger.studies.amendments",
    "fix": "ledger.benchmarks.amendments.fixes",
    "review": "ledger.integrity.reviews",
}

# For a type that is judged by other records, the function of a view and an id that gives their digests.
# A signed review covers them.
REVIEWED_RESULTS = {"study": "ledger.studies:results_digests"}
