locals {
  queues = ["orders", "refunds", "emails", "audit"]
}

resource "local_file" "queue" {
  count    = length(local.queues)
  filename = "out/queue-${local.queues[count.index]}.conf"
  content  = "durable = true"
}
