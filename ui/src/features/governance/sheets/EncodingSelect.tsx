import { Select } from "@/components/Form";

const ENCODINGS = {
  "UTF-8": "Unicode",
  "UTF-16LE": "Unicode",
  "UTF-16BE": "Unicode",
  "windows-1252": "Western",
  macintosh: "Western",
  "windows-1250": "Central European",
  "ISO-8859-2": "Central European",
  "windows-1251": "Cyrillic",
  "KOI8-R": "Cyrillic",
  IBM866: "Cyrillic",
  "windows-1253": "Greek",
  "windows-1254": "Turkish",
  "windows-1255": "Hebrew",
  "windows-1256": "Arabic",
  "windows-1257": "Baltic",
  "windows-1258": "Vietnamese",
  "windows-874": "Thai",
  Shift_JIS: "Japanese",
  "EUC-JP": "Japanese",
  GBK: "Simplified Chinese",
  Big5: "Traditional Chinese",
  "EUC-KR": "Korean",
};

interface Props {
  /** What the server took the file for. A byte-order mark outranks the choice. */
  readAs: string | undefined;
  value: string | undefined;
  onChange: (encoding: string | undefined) => void;
}

export function EncodingSelect({ readAs, value, onChange }: Props) {
  return (
    <div className="mt-1 flex flex-wrap items-center justify-between gap-2">
      <p className="text-muted">{readAs && `Read as ${readAs}`}</p>
      <Select
        aria-label="Encoding"
        value={value ?? ""}
        onChange={({ target }) => onChange(target.value || undefined)}
      >
        <option value="">Detect the encoding</option>
        {Object.entries(ENCODINGS).map(([encoding, script]) => (
          <option key={encoding} value={encoding}>
            {script} ({encoding})
          </option>
        ))}
      </Select>
    </div>
  );
}
