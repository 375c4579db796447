import { Search } from "lucide-react";
import { useState, type ComponentProps } from "react";
import { cn } from "@/lib/cn";
import { Input } from "./Form";

interface Props extends Omit<ComponentProps<"input">, "onChange"> {
  value: string;
  onChange: (value: string) => void;
}

/** A box for a value that is kept in the address, and so follows the typing a moment late. */
export function SearchInput({ value, onChange, className, ...props }: Props) {
  // What has been typed and has not come back as `value` yet, oldest first.
  const [pending, setPending] = useState<string[]>([]);
  const [seen, setSeen] = useState(value);
  if (value !== seen) {
    setSeen(value);
    setPending(pending.includes(value) ? pending.slice(pending.lastIndexOf(value) + 1) : []);
  }
  return (
    <div className={cn("relative h-8", className)}>
      <Search className="pointer-events-none absolute inset-y-0 left-2.5 my-auto text-faint" />
      <Input
        type="search"
        className="h-full pl-8"
        value={pending.at(-1) ?? value}
        onChange={({ target }) => {
          setPending([...pending, target.value]);
          onChange(target.value);
        }}
        {...props}
      />
    </div>
  );
}
