jobmanager.rpc.address: 192.0.2.1
# At Flink's default of 1728m, two slots run out of network buffers.
taskmanager.memory.process.size: 4g
# A job of two slots is spread over both task managers, and fits on one when the other has died.
taskmanager.numberOfTaskSlots: 2
taskmanager.load-balance.mode: SLOTS
# By default Flink does not retry a batch job.
restart-strategy.type: fixed-delay
restart-strategy.fixed-delay.attempts: 3
# Beam replaces a dead Python worker only once every task has let go of it.
restart-strategy.fixed-delay.delay: 5 s
jobmanager.execution.failover-strategy: full
