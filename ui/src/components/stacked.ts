/** For a table whose cells speak for themselves: on a phone, each row becomes a stack of them. */
export const STACKED =
  "max-md:[&_tbody]:block max-md:[&_table]:block max-md:[&_td]:w-auto max-md:[&_td]:min-w-0 max-md:[&_td]:py-0.5 max-md:[&_td]:text-left max-md:[&_thead]:hidden max-md:[&_tr]:grid max-md:[&_tr]:grid-cols-1 max-md:[&_tr]:py-2 max-md:[&_tr:first-child]:border-0";
