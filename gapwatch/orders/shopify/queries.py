"""The GraphQL that reads orders. All of it but `customer` needs the scope read_orders alone."""

MONEY = """
fragment Money on MoneyBag { shopMoney { amount currencyCode } presentmentMoney { amount currencyCode } }
"""
LINES = """
  pageInfo { hasNextPage endCursor }
  nodes {
    sku title variantTitle vendor quantity sellingPlan { name }
    originalUnitPriceSet { ...Money } discountedUnitPriceAfterAllDiscountsSet { ...Money }
  }
"""
# All that tells whether a tag should have seen the order.
KIND = """
  id createdAt cancelledAt test sourceName app { name } tags displayFinancialStatus paymentGatewayNames
  customAttributes { key value }
"""
SUMMARY = """
  name number confirmationNumber totalRefundedSet { ...Money }
  billingAddress { countryCodeV2 } shippingAddress { countryCodeV2 }
  totalPriceSet { ...Money } subtotalPriceSet { ...Money } totalTaxSet { ...Money } totalShippingPriceSet { ...Money }
"""
DETAILS = f"""
  customerJourneySummary {{ lastVisit {{ utmParameters {{ source medium campaign }} }} }}
  refunds {{ id createdAt totalRefundedSet {{ ...Money }} }}
  lineItems(first: 20) {{ {LINES} }}
"""
CUSTOMER = "customer { id }"

MORE_LINES = f"""
query MoreLines($id: ID!, $n: Int!, $after: String) {{
  order(id: $id) {{ lineItems(first: $n, after: $after) {{ {LINES} }} }}
}}
{MONEY}"""
SCOPES = "query Scopes { currentAppInstallation { accessScopes { handle } } }"


def orders_query(*parts: str) -> str:
    fields = " ".join((KIND, *parts))
    return f"""
query Orders($q: String!, $n: Int!, $after: String) {{
  orders(first: $n, after: $after, query: $q, sortKey: CREATED_AT) {{
    pageInfo {{ hasNextPage endCursor }}
    nodes {{ {fields} }}
  }}
}}
{MONEY if "...Money" in fields else ""}"""
