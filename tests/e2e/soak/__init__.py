"""Publishing and delivering through every kind of fault, and the proof that it went well."""
