# A standing worker, set up through environment variables.
FROM python:3.13.7-slim-bookworm

# For the sandbox of command checks. Docker's default profile refuses bubblewrap's namespaces, so Landlock takes over.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends bubblewrap libseccomp2 \
    && rm -r /var/lib/apt/lists/*

COPY . /tmp/redraft
RUN pip install --no-cache-dir "/tmp/redraft[otel]" \
    && rm -r /tmp/redraft \
    && useradd --create-home --uid 10001 redraft

USER 10001
WORKDIR /home/redraft
ENV PYTHONUNBUFFERED=1
CMD ["redraft", "worker"]
