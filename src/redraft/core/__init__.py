"""The job and result types, scoring, and every decision of the loop. No I/O and no Temporal."""
