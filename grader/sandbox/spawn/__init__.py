"""The backend for macOS and Windows: each worker is a new interpreter."""
