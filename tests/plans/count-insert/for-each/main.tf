resource "local_file" "queue" {
  for_each = toset(["orders", "refunds", "emails", "audit"])
  filename = "out/queue-${each.key}.conf"
  content  = "durable = true"
}
