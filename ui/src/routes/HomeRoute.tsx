import { HomePage } from "@/features/home/HomePage";
import { QuickSearch } from "@/features/search/QuickSearch";

export const HomeRoute = () => <HomePage search={<QuickSearch inline />} />;
