"""Small helpers that several layers share: checks, messages, files and figures."""
