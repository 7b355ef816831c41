// Server-sent events from a POST, which EventSource cannot send.

export interface Frame {
  event: string;
  data: Record<string, unknown>;
}

/** Yields each frame as it completes, wherever the chunks split. Unreadable ones are skipped. */
export async function* frames(
  body: ReadableStream<Uint8Array>,
  onChunk?: () => void,
): AsyncGenerator<Frame> {
  const reader = body.getReader();
  const decoder = new TextDecoder();
  let pending = "";
  for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
    onChunk?.();
    pending += decoder.decode(chunk.value, { stream: true });
    const blocks = pending.split(/\r?\n\r?\n/);
    pending = blocks.pop() ?? "";
    yield* blocks.flatMap(parse);
  }
}

function parse(block: string): Frame[] {
  const values = (field: string): string[] =>
    block
      .split(/\r?\n/)
      .filter((line) => line.startsWith(field))
      .map((line) => line.slice(field.length));
  try {
    const event = values("event:").at(-1)?.trim();
    const data = JSON.parse(values("data:").join("\n"));
    return event && typeof data === "object" && data !== null ? [{ event, data }] : [];
  } catch {
    return [];
  }
}
