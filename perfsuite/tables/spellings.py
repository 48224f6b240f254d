"""What a user can choose for a table that reads two ways."""

from enum import StrEnum


class DecimalMark(StrEnum):
    POINT = "point"
    COMMA = "comma"


class DateOrder(StrEnum):
    DAY_FIRST = "day-first"
    MONTH_FIRST = "month-first"
