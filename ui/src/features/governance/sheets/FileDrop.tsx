import { FileUp } from "lucide-react";

/** The browser's own file input lies unseen over the box, and takes clicks, keys and drops. */
export function FileDrop({
  name,
  onFile,
}: {
  name: string | undefined;
  onFile: (file: File) => void;
}) {
  return (
    <div className="relative flex h-15 items-center justify-center gap-2 rounded-md border border-dashed border-line-strong bg-subtle px-3 outline-accent hover:border-accent has-focus-visible:outline-2">
      <FileUp className="text-faint" />
      <bdi className="truncate font-medium">{name ?? "Choose a CSV file"}</bdi>
      <span className="shrink-0 text-muted">{name ? "or choose another" : "or drop one here"}</span>
      <input
        type="file"
        accept=".csv,text/csv"
        aria-label="CSV file to import"
        className="absolute inset-0 size-full cursor-pointer opacity-0"
        onChange={({ target }) => {
          const file = target.files?.[0];
          if (file) onFile(file);
          // So that the same file, once mended, can be chosen again.
          target.value = "";
        }}
      />
    </div>
  );
}
