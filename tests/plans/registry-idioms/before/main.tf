module "network" {
  source = "./modules/network"
  count  = 1
}

locals {
  network = one(module.network[*])
  attachments = flatten([
    for app in ["web", "api"] : [for zone in ["a", "b"] : { app = app, zone = zone }]
  ])
}

resource "terraform_data" "attachment" {
  for_each         = { for it in local.attachments : "${it.app}-${it.zone}" => it }
  triggers_replace = { app = each.value.app, subnet = local.network.subnets[each.value.zone] }
}

resource "terraform_data" "route" {
  triggers_replace = "via ${try(module.network[0].gateway_id, "none")}"
}

module "peer" {
  source  = "./modules/peer"
  gateway = module.network[0].gateway
}
