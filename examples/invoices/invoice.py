from pydantic import BaseModel, model_validator


class Invoice(BaseModel):
    seller: str
    line_totals: list[float]
    total: float

    @model_validator(mode="after")
    def adds_up(self):
        assert abs(sum(self.line_totals) - self.total) < 0.005, f"line_totals add up to {sum(self.line_totals):.2f}"
        return self
