from .evidence import study_names as study_names
from .folder import (
    folder_problems as folder_problems,
    folder_registration as folder_registration,
    recompute_report as recompute_report,
    write_folder as write_folder,
)
from .options import StudyOptions as StudyOptions
from .register import (
    amend_study as amend_study,
    checked_study as checked_study,
    record_amendment as record_amendment,
    record_study as record_study,
    register_and_describe as register_and_describe,
    register_study as register_study,
    stamp_plan as stamp_plan,
)
from .report import StudyReport as StudyReport, study_gates as study_gates, study_report as study_report
from .report_text import framing as framing, report_text as report_text
from .running.imported import record_results as record_results
from .running.manifest import Setup as Setup
from .running.responses import REPLY_FLAGS as REPLY_FLAGS
from .running.runner import run_study as run_study
from .status import (
    list_studies as list_studies,
    results_digests as results_digests,
    study_status as study_status,
    study_trials as study_trials,
    trial_texts as trial_texts,
)
from .trials.blinded import blinded_sample as blinded_sample, rate_sample as rate_sample
from .trials.figures import roc_corners as roc_corners, roc_curves as roc_curves
