"""The jobs and models of a run, which `plan` fills with work and `run` carries out."""
