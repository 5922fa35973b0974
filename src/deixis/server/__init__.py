"""The web page, the HTTP API and the Label Studio backend. It needs the extra "serve"."""
