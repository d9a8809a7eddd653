"""What a function is called with: numbers, arrays, labels, streams of chunks and Dask collections."""
