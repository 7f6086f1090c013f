"""The release number, apart so that any room can stamp it on what it writes."""

VERSION = "0.2.0"
