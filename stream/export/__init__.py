"""Annotations as files for other programs: tables, ELAN documents and videos."""
