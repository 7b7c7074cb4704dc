"""Calibrations: batches that only score labelled drafts."""
