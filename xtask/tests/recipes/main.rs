//! The recipes, with real wrangler and the real Worker. Only Cloudflare's API is a mock.

mod checkout;
mod cloudflare;
mod deploy;
mod local;
mod production;
mod push;
mod smoke;
