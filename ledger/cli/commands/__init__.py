"""Every command, with the module that holds it and its line in `ledger --help`."""

SECTIONS = {
    "Start": {"demo": ("demo", "Build an example ledger, showing each command.")},
    "Write": {
        "append": ("write", "Append records from JSON Lines."),
        "import": ("exchange", "Import a hub, evaluation logs, an export or any table."),
        "correct": ("write", "Revise a version whose value was wrong."),
        "amend": ("write", "Revise a version whose plan or method changed."),
        "supersede": ("write", "Replace one or more records with a new one."),
        "retract": ("write", "Withdraw a fact, or cancel a version entered by mistake."),
    },
    "Ask": {
        "state": ("state", "List the current versions of a record type."),
        "diff": ("ask", "Show what changed between two moments."),
        "lineage": ("ask", "Show every version of a fact, and what depends on it."),
        "log": ("ask", "List the events in order of arrival."),
        "sql": ("ask", "Run a read-only SQL query."),
        "score": ("score", "Score predictions against outcomes."),
        "calibration": ("score", "Show how often outcomes fell where forecasts said they would."),
    },
    "Benchmarks": {
        "leaderboard": ("benchmarks", "Show each model's result on each task, with intervals."),
        "compare": ("benchmarks", "Test the differences between models on the same items."),
        "review": ("write", "Accept or reject a model comparison or a submission."),
        "contamination": ("benchmarks", "Scan a training corpus for benchmark items."),
    },
    "Model behaviour": {
        "behaviour": ("behaviour", "Show each model's past performance, as known at a given time."),
        "audit": ("behaviour", "Find records that used later knowledge, and weak evidence."),
        "inventory": ("behaviour", "Count the records, and how many are usable as evidence."),
    },
    "Studies": {"study": ("study", "Register, run and report a preregistered study.")},
    "Share": {
        "export": ("exchange", "Write the ledger, as of any moment, in an outside format."),
        "serve": ("serve", "Open the explorer, and serve the HTTP API."),
        "token": ("serve", "Make or revoke a token for the server."),
        "validate": ("exchange", "Check a file against its format, with no ledger."),
    },
    "Prove and protect": {
        "verify": ("proofs", "Check that nothing in the ledger was changed or damaged."),
        "rebuild": ("backup", "Recreate the indexes and derived tables from the events."),
        "clock": ("backup", "Record which clock was wrong, when writes are refused over it."),
        "keygen": ("proofs", "Make a key to sign checkpoints with."),
        "checkpoint": ("proofs", "Print a fingerprint of the log, to check it against later."),
        "prove": ("proofs", "Write a proof that an event is in the log."),
        "check": ("proofs", "Check a proof, with no ledger."),
        "reproduce": ("proofs", "Make an export again, and confirm that it is identical."),
        "stale": ("stale", "List results that later events have changed."),
        "mirror": ("backup", "Make or update a verified copy."),
        "redact": ("backup", "Erase a stored file, such as one that held a secret."),
        "recover": ("backup", "Save the valid events of a damaged file."),
    },
}
