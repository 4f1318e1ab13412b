"""The parts of the classic model-based trackers, which ``survey_methods`` combines."""
