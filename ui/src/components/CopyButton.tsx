import { Copy } from "lucide-react";
import { IconButton } from "./Button";
import { toast } from "./Toast";

export async function copyText(text: string) {
  try {
    await navigator.clipboard.writeText(text);
    toast("Copied");
  } catch {
    // Browsers have no clipboard for pages that are served over plain HTTP.
    prompt("Copy this text:", text);
  }
}

export function CopyButton({ text, label }: { text: string; label: string }) {
  return <IconButton icon={Copy} label={label} onClick={() => void copyText(text)} />;
}
