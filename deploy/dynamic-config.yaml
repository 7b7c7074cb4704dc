# Pick up tasks as they are written.
history.transferProcessorMaxPollRPS:
  - value: 1000
# Partitions spread a queue over machines. On one, they only add forwarding.
matching.numTaskqueueReadPartitions:
  - value: 1
matching.numTaskqueueWritePartitions:
  - value: 1
# Each run that is being watched holds a long poll, and the default allows 1,200.
frontend.namespaceCount:
  - value: 10000
# It would report to Temporal's makers.
frontend.enableServerVersionCheck:
  - value: false
