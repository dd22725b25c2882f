import { queryOptions } from "@tanstack/react-query";
import { answer, api } from "../api/client";

export const secretsRead = queryOptions({
  queryKey: ["secrets"],
  queryFn: () => answer(api.GET("/api/secrets")),
});

export const usersRead = queryOptions({
  queryKey: ["users"],
  queryFn: () => answer(api.GET("/api/users")),
});

export const groupsRead = queryOptions({
  queryKey: ["groups"],
  queryFn: () => answer(api.GET("/api/groups")),
});
