import { start } from "./app.ts";
import { guardTapsAcrossPages } from "./taps.ts";

guardTapsAcrossPages();
start();
