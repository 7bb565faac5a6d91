resource "local_file" "home" {
  for_each = toset(["alpha", "charlie", "delta"])
  filename = "out/${each.key}.txt"
  content  = "home of ${each.key}\n"
}
