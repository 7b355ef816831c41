//! The recipes, with real wrangler and the real Worker. Only Cloudflare's API is a mock.

mod checkout;
mod cloudflare;
mod conform;
mod deploy;
mod evidence;
mod production;
mod push;
