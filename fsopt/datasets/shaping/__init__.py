"""The second stage: from the contents of files to one `Shaped` table with samples in rows."""
