"""The rules about undefined bytes and UB buffers. The native engine follows those in a shadow memory."""
