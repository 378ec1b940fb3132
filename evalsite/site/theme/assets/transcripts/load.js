// Fetching the site's JSON files, zipped or not.

/** A file that could not be loaded. The message is its address, without any leading "../". */
export class LoadError extends Error {}

export async function load(address, base = location.href) {
  try {
    const response = await fetch(new URL(address, base));
    if (!response.ok) throw new Error(response.statusText);
    const content = await response.blob();
    // Some hosts unzip a file on its way, and some don't.
    const [first, second] = new Uint8Array(await content.slice(0, 2).arrayBuffer());
    const isZipped = first === 0x1f && second === 0x8b;
    return await new Response(isZipped ? content.stream().pipeThrough(new DecompressionStream("gzip")) : content).json();
  } catch (cause) {
    throw new LoadError(address.replace(/^(\.\.\/)+/, ""), { cause });
  }
}
